// Package integration tests uidgen on real MySQL servers and in real processes.
// It is a module of its own, so that users get none of its dependencies. Its tests
// send Unix signals, and so need Linux or macOS.
package integration
