// Package speed measures pkid beside its peers. It holds only benchmarks:
//
//	go test ./speed -run '^$' -bench 'New|Parse|String|Encode|Scan' -benchtime 200x
//
// Within a benchmark the contenders take turns, one short round each, so that a
// noisy machine slows all alike. It reports each one's median time per operation,
// and each peer's time divided by pkid's in the same round, as a median too.
package speed
