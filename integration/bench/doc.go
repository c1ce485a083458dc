// Package bench measures uidgen beside its peers. `make bench` repeats the whole
// set in rounds, so that a noisy moment touches one sample of many benchmarks and
// not every sample of one.
package bench
