//! `kubectl etcd`.

fn main() {}
