use std::process::Command;

#[test]
fn the_crds_in_deploy_are_the_ones_that_the_types_give() {
    let printed = Command::new(env!("CARGO_BIN_EXE_etcd-operator")).arg("crds").output().unwrap();
    let stored = api::crds().map(|(name, _)| {
        std::fs::read(format!("{}/../../deploy/crds/{name}.yaml", env!("CARGO_MANIFEST_DIR"))).unwrap()
    });
    assert!(printed.status.success());
    assert!(printed.stdout == stored.concat(), "deploy/crds is stale: run `just crds`");
}
