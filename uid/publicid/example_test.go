package publicid_test

import (
	"encoding/hex"
	"fmt"
	"log"

	"github.com/uidgen/uidgen/uid/publicid"
)

// Real keys are random, as from "openssl rand -hex 32", and are kept with your secrets.
var (
	key, _    = hex.DecodeString("000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f")
	newKey, _ = hex.DecodeString("202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f")
)

func Example() {
	orders, err := publicid.New("ord", key)
	if err != nil {
		log.Fatal(err)
	}
	text := orders.Encode(536870912000008193) // ord_2epszb00y3v8e10dypf36qeg6s
	id, err := orders.Decode(text)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(text, id)
	// Output: ord_2epszb00y3v8e10dypf36qeg6s 536870912000008193
}

func ExampleCodec_Decode() {
	orders, err := publicid.New("ord", key)
	if err != nil {
		log.Fatal(err)
	}
	for _, text := range []string{
		"ORD_2EPSZB00Y3V8E10DYPF36QEG6S",
		"ord_2epszb00y3v8e10dypf36qeg6t", // a typo
		"usr_4ygpt61sd1dydwsfx0apkgmgsr", // a user's ID
	} {
		fmt.Println(orders.Decode(text))
	}
	// Output:
	// 536870912000008193 <nil>
	// 0 uid: invalid ID: this public ID is mistyped, or was made with another prefix or key
	// 0 uid: invalid ID: want a public ID that begins with ord_
}

// With a new key first, each ID gets new text, and its old text still decodes.
func ExampleNew_rotation() {
	orders, err := publicid.New("ord", newKey, key)
	if err != nil {
		log.Fatal(err)
	}
	id, err := orders.Decode("ord_2epszb00y3v8e10dypf36qeg6s")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(id, orders.Encode(id))
	// Output: 536870912000008193 ord_5gm25rhvw3ewkftreaj9g09j64
}
