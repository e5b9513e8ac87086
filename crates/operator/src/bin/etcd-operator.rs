fn main() -> anyhow::Result<()> {
    etcd_operator::main()
}
