// Command gitops-health judges an object as Flux and Argo CD do:
//
//	gitops-health ARGOCD_PATCH <OBJECT.json
//
// It prints the status by kstatus, the library that Flux and Helm wait with, and then the health by the patch's script,
// run in the Lua interpreter that Argo CD embeds.
//
// The code is behind the build tag "lab", so that the lints do not fetch and compile Kubernetes' types.
package main
