// Package bench measures cutover against the simulator, with 20 ms added to every AWS call. Its tests
// hold the counts of calls and round trips. With the tag bench it also takes the times, and prints all
// the figures of docs/performance.md.
package bench
