package uid

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// A taker that stalled after its claim notes a run that the cursor has left.
func TestFastPathNeverFalls(t *testing.T) {
	f := fastPath{seqMask: 7}
	f.note(17, 801, 8)
	f.note(9, 401, 8)
	assert.EqualValues(t, 24, f.end)
	assert.EqualValues(t, 801-17, f.bias)
}

// Two writers could leave one run's bias beside another's end.
func TestFastPathHasOneWriter(t *testing.T) {
	f := fastPath{seqMask: 7}
	f.noting.Store(true)
	f.note(17, 801, 8)
	assert.Zero(t, f.end)
	assert.True(t, f.noting.Load())
}
