// Package decimal prints runs of consecutive numbers fast.
//
// Consecutive numbers share all but their last digits. So one number in 10,000 is
// converted, its text is copied for the rest, and each copy gets its last four
// digits from a table.
package decimal

import (
	"slices"
	"strconv"
)

// A Run is Count consecutive numbers from First on. None of them is negative.
type Run struct{ First, Count int64 }

// AppendRuns appends numbers to runs, and extends the last run where it can.
func AppendRuns[T ~int64](runs []Run, numbers []T) []Run {
	for len(numbers) > 0 {
		first, n := numbers[0], 1
		for n < len(numbers) && numbers[n] == first+T(n) {
			n++
		}
		if last := len(runs) - 1; last >= 0 && runs[last].First+runs[last].Count == int64(first) {
			runs[last].Count += int64(n)
		} else {
			runs = append(runs, Run{int64(first), int64(n)})
		}
		numbers = numbers[n:]
	}
	return runs
}

// A Format is the text around each number.
type Format struct{ Before, After string }

const (
	tailDigits = 4
	block      = 10_000 // numbers that differ only in their tails
	maxDigits  = 19
)

var tails = func() (t [block][tailDigits]byte) {
	for i := range t {
		t[i] = [...]byte{'0' + byte(i/1000), '0' + byte(i/100%10), '0' + byte(i/10%10), '0' + byte(i%10)}
	}
	return t
}()

// Append appends each number of r to b.
func (f Format) Append(b []byte, r Run) []byte {
	for r.Count > 0 {
		start := len(b)
		b = append(strconv.AppendInt(append(b, f.Before...), r.First, 10), f.After...)
		n := int64(1)
		if r.First >= block/10 { // a smaller number is shorter than a tail
			tail := r.First % block
			n = min(r.Count, block-tail)
			width := len(b) - start
			b = slices.Grow(b, (int(n)-1)*width)[:start+int(n)*width]
			repeat(b[start:], width, width-len(f.After)-tailDigits, tails[tail:tail+n])
		}
		r.First, r.Count = r.First+n, r.Count-n
	}
	return b
}

// repeat fills text with copies of its first width bytes, and gives each copy the
// next of tails at offset at.
func repeat(text []byte, width, at int, tails [][tailDigits]byte) {
	for done := width; done < len(text); done *= 2 {
		copy(text[done:], text[:done])
	}
	for _, tail := range tails {
		*(*[tailDigits]byte)(text[at : at+tailDigits : at+tailDigits]) = tail
		at += width
	}
}

// Len returns how many bytes [Format.Append] adds for r.
func (f Format) Len(r Run) int64 {
	size := r.Count * int64(len(f.Before)+1+len(f.After))
	// A number has one more digit for each power of ten that it reaches.
	for digits, power := 1, int64(10); digits < maxDigits; digits, power = digits+1, power*10 {
		size += r.Count - min(max(power-r.First, 0), r.Count)
	}
	return size
}
