// Package uid generates unique, time-ordered 64-bit IDs.
//
// An [ID] packs three numbers, as a [Layout] says. The tick is the time, counted in steps
// such as seconds. The worker ID tells generators apart. The sequence numbers the IDs that
// one generator issues in one tick.
//
// Each generator gets its own worker ID from a store, such as a database, so it needs no
// coordination for each ID. The easy way to get a generator is
// [github.com/uidgen/uidgen.Open], which needs only the store's address. To choose
// the parts yourself, give a [worker.Assigner] to [NewCached] or [NewDefault]. Package assigner
// and its subpackages have assigners for MySQL, PostgreSQL, Kubernetes and files.
//
// # Generators
//
// [CachedGenerator] serves IDs from a ring of coming ticks, which it fills in the background.
// While it is busy an ID costs one atomic add, or less through a [Local] handle. While it is
// quiet it reads the clock too. When callers want more IDs than a tick holds, the generator
// borrows future ticks. Its lead is how far that puts its IDs ahead of the clock, and
// [CachedConfig.MaxLead] caps it.
//
// [DefaultGenerator] is the classic Snowflake: it reads the clock for each ID, never runs
// ahead of it, and waits when a tick is used up.
//
// Both have NextInShard, which returns an ID for which id % n is a shard that you choose.
// [Backfill] gives old rows IDs that carry the rows' own times. [Of] gives each kind of thing an
// ID type of its own, and package publicid encrypts an ID for use outside your system.
//
// Make one generator per process, share it among goroutines, and close it on the
// way out. Code that takes a [Generator] can be tested with package uidtest.
//
// # Promises
//
//   - No ID comes twice among generators with one layout and one store.
//     Restarts, kills, pauses, clock steps, store outages and the restore of a
//     database may cost availability, never uniqueness.
//   - One generator's Next, NextInShard and Fill give strictly rising IDs, across goroutines too: a
//     call that starts after another returned gets a larger ID.
//   - On [Milli], IDs that two generators issue 2 ms apart are in order, if their clocks agree and
//     neither leads.
//   - IDs are positive, and no field overflows into another.
//   - An ID's time is close to the clock's. It can be ahead under heavy load, or if the clock was
//     set back. It can also start ahead, because of After or because the worker ID's previous holder
//     had a lead. [Stats] reports the lead.
//
// The first promise does not cover these cases:
//
//   - The store loses data in one of the ways that docs/operations.md lists as needing the
//     command "uidgen recover", such as a restore of Kubernetes or of a folder.
//   - A copy of the store is used beside the original, with the same range of worker IDs.
//   - A store's folder is kept on a network file system.
//   - A process's memory is cloned, as when a virtual machine's snapshot is started twice.
//   - A fixed worker ID is used by two generators at once, or restarted with the clock set back.
package uid
