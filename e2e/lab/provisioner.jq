# Turns watch events of claims and volumes into lines of work for provisioner.sh: VERB VOLUME ARGUMENT...

def bytes:
  capture("^(?<number>[0-9.]+(e[0-9]+)?)(?<unit>[a-zA-Z]?)(?<binary>i?)$")
  | (if .binary == "i" then 1024 else 1000 end) as $base
  | (.number | tonumber) * pow($base; {"": 0, m: -1, k: 1, K: 1, M: 2, G: 3, T: 4, P: 5, E: 6}[.unit])
  | ceil;

def annotation($key): .metadata.annotations[$key] // "";
def provisioner: annotation("volume.kubernetes.io/storage-provisioner");
def node: annotation("volume.kubernetes.io/selected-node");
def request: .spec.resources.requests.storage;
def volume_name: "pvc-\(.metadata.uid)";

# Always a `local` volume: the kubelet applies no fsGroup to a `hostPath` one. Those need an affinity, so a roaming one matches every node.
def volume: {
  metadata: {name: volume_name, annotations: {"pv.kubernetes.io/provisioned-by": provisioner}},
  spec: {
    storageClassName: .spec.storageClassName,
    accessModes: .spec.accessModes,
    capacity: {storage: request},
    claimRef: ({apiVersion, kind} + (.metadata | {namespace, name, uid})),
    persistentVolumeReclaimPolicy: "Delete",
    local: {path: "\($ENV.LAB_STATE)/volumes/\(volume_name)"},
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [
      {key: "kubernetes.io/hostname"}
      + if provisioner == "lab.test/roaming" then {operator: "Exists"} else {operator: "In", values: [node]} end
    ]}]}}
  }
};

def claim_work:
  select(.metadata.deletionTimestamp == null and (provisioner | startswith("lab.test/")))
  | if .spec.volumeName == null then
      select(node != "" or provisioner == "lab.test/roaming")
      | "create \(volume_name) \(if provisioner == "lab.test/sized" then request | bytes else 0 end) \(volume | tojson)"
    else
      select(provisioner == "lab.test/sized" and .status.phase == "Bound" and (request | bytes) > (.status.capacity.storage | bytes))
      | "expand \(.spec.volumeName) \(request | bytes) \(request) \(.metadata.namespace) \(.metadata.name)"
    end;

def volume_work($event):
  select(annotation("pv.kubernetes.io/provisioned-by") | startswith("lab.test/"))
  | select(.spec.persistentVolumeReclaimPolicy == "Delete")
  | select($event == "DELETED" or (.status.phase == "Released" and .metadata.deletionTimestamp == null))
  | "delete \(.metadata.name)";

.type as $event
| .object
| if .kind == "PersistentVolume" then volume_work($event)
  elif .kind == "PersistentVolumeClaim" and $event != "DELETED" then claim_work
  else empty end
