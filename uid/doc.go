// Package uid generates unique, time-ordered 64-bit IDs.
//
// An [ID] packs a time, a worker ID and a sequence number, as a [Layout] says.
// Each generator gets its own worker ID from a [worker.Assigner], so it needs no
// coordination per ID. Package assigner has assigners on MySQL and on files.
//
// # Generators
//
// [CachedGenerator] serves IDs from a ring that is filled ahead, at about the
// cost of one atomic add. When callers outrun the layout it borrows future time.
// [DefaultGenerator] is the classic Snowflake: it reads the clock for each ID,
// never runs ahead of it, and sleeps when a tick is used up.
//
// Make one generator per process, share it among goroutines, and close it on the
// way out. Code that takes a [Generator] can be tested with package uidtest.
//
// # Promises
//
//   - No ID comes twice among generators with one layout and one worker store.
//     Restarts, kills, pauses, clock steps and store outages may cost
//     availability, never uniqueness. Not covered: a store that loses committed
//     writes, and a fixed worker ID that is used twice at once or restarted with
//     the clock set back.
//   - One generator's IDs rise strictly, across goroutines too: a call that
//     starts after another returned gets a larger ID.
//   - IDs are positive, and no field overflows into another.
//   - While the scheduled refill runs, an ID's time trails the clock by at most
//     ScheduleInterval plus one tick. It runs ahead through load, an inherited
//     reservation or a clock set back; [Stats] reports that lead, and
//     [CachedConfig] can cap it.
package uid
