package schema_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/uidgen/uidgen/schema"
)

// A migration tool can create the tables that an assigner's config names.
func ExampleSQLNamed() {
	script, err := schema.SQLNamed("", "order_leases")
	if err != nil {
		log.Fatal(err)
	}
	for line := range strings.Lines(script) {
		if strings.HasPrefix(line, "CREATE") {
			fmt.Print(line)
		}
	}
	// Output:
	// CREATE TABLE IF NOT EXISTS WORKER_NODE (
	// CREATE TABLE IF NOT EXISTS `order_leases` (
}
