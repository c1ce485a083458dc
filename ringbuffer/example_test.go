package ringbuffer_test

import (
	"fmt"
	"log"

	"github.com/uidgen/uidgen/ringbuffer"
)

func Example() {
	ring, err := ringbuffer.New(1, 2) // two runs of four values
	if err != nil {
		log.Fatal(err)
	}
	for first := int64(100); !ring.Full(); first += 100 {
		if err := ring.Put(first); err != nil {
			log.Fatal(err)
		}
	}

	fmt.Println(ring.Take())
	batch := make([]int64, 10)
	n := ringbuffer.TakeInto(ring, batch)
	fmt.Println(batch[:n])
	// Output:
	// 100 true
	// [101 102 103 200 201 202 203]
}
