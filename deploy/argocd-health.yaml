# Teaches Argo CD the health of our resources:
#   kubectl -n argocd patch configmap argocd-cm --type=merge --patch-file deploy/argocd-health.yaml
data:
  resource.customizations.health.etcd-operator.rs_EtcdCluster: &health |
    local status, conditions = obj.status or {}, {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready = conditions.Ready
    if ready == nil or (status.observedGeneration or obj.metadata.generation) ~= obj.metadata.generation then
      return {status = "Progressing", message = "the operator has not seen this spec yet"}
    end
    local function holds(name)
      return conditions[name] ~= nil and conditions[name].status == "True"
    end
    local health = "Progressing"
    if ready.reason == "Parked" or ready.reason == "Paused" or ready.reason == "Suspended" or ready.reason == "DryRun" then
      health = "Suspended"
    elseif holds("Ready") then
      health = "Healthy"
    elseif holds("Stalled") or holds("Degraded") then
      health = "Degraded"
    end
    return {status = health, message = ready.reason .. " " .. (ready.message or "")}
  resource.customizations.health.etcd-operator.rs_EtcdMember: *health
  resource.customizations.health.etcd-operator.rs_EtcdRecovery: *health
  resource.customizations.health.etcd-operator.rs_EtcdSnapshot: *health
  resource.customizations.health.etcd-operator.rs_EtcdSnapshotSchedule: *health
  resource.customizations.health.etcd-operator.rs_EtcdUser: *health
