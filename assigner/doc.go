// Package assigner gives generators their worker IDs, from MySQL or from files. A worker ID is
// the part of an ID that keeps one generator's IDs apart from those of the others.
//
// The easy way to get a generator is [github.com/uidgen/uidgen.Open], which needs only
// a store's address. Use this package to get a disposable worker ID, to use a connection pool of
// your own, or to link no driver but MySQL's. Pass one of these to uid.NewCached or uid.NewDefault:
//
//   - [NewLeased] leases a worker ID from the WORKER_NODE_LEASE table, and later processes reuse it.
//   - [NewFile] does the same among the processes of one machine, with no server.
//   - [NewDisposable] takes a new worker ID from the WORKER_NODE table at every start, as Baidu's
//     uid-generator does. It works until the layout's worker IDs are used up.
//   - [Static] gives a fixed worker ID. Only the default generator accepts it.
//
// Package schema creates the tables. Importing this package registers the "mysql"
// driver with database/sql. The subpackages postgres and kubernetes lease worker IDs
// from other stores, and package worker/lease from one of your own.
package assigner
