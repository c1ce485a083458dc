// Package integration tests the main module as a program outside it meets it. The folders
// below test each store on real servers, the built command, and today's code against the
// releases. The folder examples tests the programs that users copy, from the module of that name.
//
// It is a module of its own, so that users get none of its dependencies. Its tests
// send Unix signals, and so need Linux or macOS.
package integration
