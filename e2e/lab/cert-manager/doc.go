// Command cert-manager runs cert-manager's own controllers for Certificates and for the CA and SelfSigned issuers,
// in one namespace:
//
//	cert-manager NAMESPACE
//
// Upstream's command is in a module that is not published, and links the SDK of every cloud.
//
// The code is behind the build tag "lab", so that the lints do not fetch and compile cert-manager.
package main
