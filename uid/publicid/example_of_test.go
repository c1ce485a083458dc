package publicid_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/uidgen/uidgen/uid/publicid"
)

var orderCodec *publicid.Codec // set at start-up

type orderKind struct{}

func (orderKind) Codec() *publicid.Codec { return orderCodec }

type OrderID = publicid.Of[orderKind]

func ExampleOf() {
	// A service reads this text from a secret file or an environment variable.
	keys, err := publicid.ParseKeys("000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f\n")
	if err != nil {
		log.Fatal(err)
	}
	if orderCodec, err = publicid.New("ord", keys...); err != nil {
		log.Fatal(err)
	}

	type Order struct {
		ID OrderID `json:"id"`
	}
	text, err := json.Marshal(Order{ID: publicid.From[orderKind](536870912000008193)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(text))

	var order Order
	if err := json.Unmarshal(text, &order); err != nil {
		log.Fatal(err)
	}
	fmt.Println(order.ID.ID()) // the number, which is also what a database gets
	// Output:
	// {"id":"ord_2epszb00y3v8e10dypf36qeg6s"}
	// 536870912000008193 <nil>
}

func ExampleParseKeys() {
	keys, err := publicid.ParseKeys(`
		202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f # encodes
		000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f # for old links
	`)
	fmt.Println(len(keys), err)

	_, err = publicid.ParseKeys("changeme")
	fmt.Println(err)
	// Output:
	// 2 <nil>
	// uid: invalid config: line 1 is not a key for public IDs; want 64 hexadecimal digits for each key, as "openssl rand -hex 32" prints
}
