package lease

import "fmt"

// An idRange is count worker IDs, from first on.
type idRange struct{ first, count int64 }

func (r idRange) last() int64 { return r.first + r.count - 1 }

func (r idRange) has(id int64) bool { return r.first <= id && id <= r.last() }

func (r idRange) contains(other idRange) bool { return r.has(other.first) && r.has(other.last()) }

// split returns the range without its highest n worker IDs, and those.
func (r idRange) split(n int64) (low, high idRange) {
	return idRange{r.first, r.count - n}, idRange{r.first + r.count - n, n}
}

func (r idRange) String() string { return fmt.Sprintf("%d to %d", r.first, r.last()) }
