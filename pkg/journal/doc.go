// Package journal is where a Go program starts. It reads a journal's many files
// as one history, follows it across rotations, and appends to it.
//
//   - [Open] finds a journal's segments and their order, and gives a [View].
//   - [View.Entries] reads it, in a for loop.
//   - [View.Follow] goes on as the journal grows, from a [Cursor].
//   - [OpenWriter] appends, beside any number of other processes.
//   - [Scan] spreads heavier work over all cores, and yields the results in order.
//
// Every read checks what it reads against the journal's manifest, and ends with a
// [*Finding] at damage. [ReadOptions] say what it may pass over. Package logentry
// has the entry itself, and package migrate brings old payloads to today's shapes.
package journal
