set positional-arguments

target := env("CARGO_TARGET_DIR", "target")

[private]
default:
    @{{ just_executable() }} --list --unsorted

# Start the lab, install the operator and form a cluster
demo:
    e2e/demo

# Unit tests, the simulator and the scenarios
test *ARGS:
    e2e/test "$@"

# Every scenario, on etcd 3.5, 3.6 and 3.7
test-all:
    e2e/test --all

# Formatting and lints: Rust, shell, Go, the chart, the alerts, the workflow and licences
lint:
    .ci/run lint

# Generate deploy/crds from the types
crds:
    cargo run -p etcd-operator -- crds --out deploy/crds

# Upgrade the operator from a git revision to the working tree, under writes
upgrade-from REVISION:
    E2E_UPGRADE_FROM="$1" e2e/test operator-upgrade

# Install both binaries from a path and from a git URL, and run them with no checkout
test-install *ARGS:
    e2e/cargo-install "$@"

# Random faults under concurrent clients
chaos DURATION="1h":
    cargo build --workspace --locked
    cargo build --release --locked -p etcd-operator
    e2e/lab/with-operator.sh {{ target }}/release/etcd-operator {{ target }}/debug/e2e chaos --for "$1"

# Time the operator against a scripted floor, or measure a fleet
bench *ARGS:
    cargo build --release --locked -p etcd-operator
    cargo build --profile brisk --locked -p e2e
    e2e/lab/with-operator.sh {{ target }}/release/etcd-operator {{ target }}/brisk/e2e bench "$@"

# A million simulated schedules
simulate:
    SIM_SCHEDULES=1000000 cargo test --profile brisk -p etcd-operator-plan --test simulator

# Stop the lab and delete its state
down:
    e2e/lab/lab down
