package main

import "fmt"

type boundsCmd struct {
	From instant `required:"" placeholder:"TIME" help:"The start, with its zone, as in 2026-01-01T00:00:00Z."`
	To   instant `required:"" placeholder:"TIME" help:"The end, whose whole tick is included."`
	layoutFlag
}

func (*boundsCmd) Help() string {
	return `Prints the lowest and the highest ID, for WHERE id BETWEEN lowest AND highest. IDs that were issued on borrowed time fall later than the moment of their use, by the generator's lead.

Example:

	uidgen bounds --from 2026-01-01T00:00:00Z --to 2026-01-31T23:59:59Z`
}

func (c *boundsCmd) Run() error {
	lo, hi, err := c.layout().Bounds(c.From.Time, c.To.Time)
	if err != nil {
		return err
	}
	_, err = fmt.Println(lo, hi)
	return err
}
