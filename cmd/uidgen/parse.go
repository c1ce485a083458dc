package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"
	"unicode"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/publicid"
)

type parseCmd struct {
	IDs []string `arg:"" name:"id" optional:"" help:"IDs to split. Default: one a line from standard input."`

	storedLayoutFlags
	Format word `enum:"text,json,baidu" default:"text" help:"text, json, or baidu for the line of the Java parseUID."`
	Input  word `enum:"auto,decimal,base32" default:"auto" help:"auto, decimal or base32. auto reads digits as decimal, and 13 characters with a letter or a hyphen as base 32."`

	AllowNegative bool    `help:"Read the sign as one more bit of time, as Baidu's Java uid-generator does past its layout's end."`
	KeyFile       setting `placeholder:"FILE" help:"Also read public IDs, with the keys in this file: one a line, in hexadecimal."`
	Prefix        setting `placeholder:"PREFIX" help:"Also print each ID's public ID, with this prefix, such as ord, and the first key of --key-file."`

	keys  [][]byte
	codec *publicid.Codec // of --prefix, or nil
}

func (*parseCmd) Help() string {
	return `An ID does not tell its layout, so give a store or --layout.

It reads the output of "uidgen next" in any format, and IDs as they are pasted or exported: with spaces, quotes, blank lines, CRLF, a byte-order mark, or in UTF-16. A bad ID is reported, the rest are still split, and the exit status is 1.

Examples:

	uidgen next --store local -n 3 | uidgen parse --store local
	uidgen parse --layout 29/21/13@2016-09-20T00:00:00+08:00 180363646902239241`
}

// Validate is called by kong, which makes its error one of usage.
func (c *parseCmd) Validate() error { return c.preparePublicIDs() }

// shieldNegativeIDs keeps "parse -123" from being read as a flag, by a space that is trimmed later.
func shieldNegativeIDs(args []string) []string {
	for i, arg := range args {
		if args[0] == "parse" && len(arg) > 1 && arg[0] == '-' && unicode.IsDigit(rune(arg[1])) {
			args[i] = " " + arg
		}
	}
	return args
}

func (c *parseCmd) Run(ctx context.Context) error {
	if err := c.readLayout(ctx); err != nil {
		return err
	}
	return interruptible(ctx, func() error { return c.run(os.Stdin, os.Stdout, os.Stderr) })
}

func (c *parseCmd) run(stdin io.Reader, stdout, stderr io.Writer) error {
	out := bufio.NewWriter(stdout)
	say := func(place string, n int, message string) error {
		if err := out.Flush(); err != nil { // keeps the two streams in order
			return err
		}
		_, err := fmt.Fprintf(stderr, "uidgen: %s %d: %s\n", place, n, hideKeys(forPeople(message)))
		return err
	}
	bad, notedRounding := 0, false
	emit := func(place string, n int, text string) error {
		p, err := c.split(text)
		if errors.Is(err, errBlank) {
			return nil
		} else if err != nil {
			bad++
			return say(place, n, err.Error())
		}
		if err := c.write(out, p); err != nil {
			return err
		}
		if !notedRounding && mayBeRounded(text, p.ID) {
			notedRounding = true
			if err := say(place, n, roundingNote); err != nil {
				return err
			}
		}
		return nil
	}

	var err error
	if len(c.IDs) == 0 || slices.Equal(c.IDs, []string{"-"}) {
		err = eachLine(flushFirst{stdin, out}, func(n int, line string) error { return emit("line", n, line) })
	} else {
		for i := 0; i < len(c.IDs) && err == nil; i++ {
			err = emit("argument", i+1, c.IDs[i])
		}
	}
	if err = cmp.Or(err, out.Flush()); err == nil && bad > 0 {
		err = fmt.Errorf("could not parse %d of the IDs", bad)
	}
	return err
}

func (c *parseCmd) split(text string) (uid.Parts, error) {
	id, err := c.readID(text)
	if err != nil {
		return uid.Parts{}, err
	}
	l := c.Layout
	if id >= 0 {
		return l.Decompose(id)
	}
	if c.codec != nil {
		return uid.Parts{}, fmt.Errorf("%d is negative, and so has no public ID; drop --prefix", id)
	}
	// Time overflows into the sign only if the layout has all the other bits.
	if l.TimeBits+l.WorkerBits+l.SeqBits != 63 {
		return uid.Parts{}, fmt.Errorf("%d is negative, which only a layout of 63 bits can give; is it of another layout than %v?", id, l)
	}
	p, err := l.Decompose(id & math.MaxInt64)
	p.ID = id
	p.Time = time.UnixMilli(p.Time.UnixMilli() - l.Epoch.UnixMilli() + l.End().UnixMilli()).In(l.Epoch.Location())
	return p, err
}

func (c *parseCmd) write(out io.Writer, p uid.Parts) (err error) {
	var public, label string
	if c.codec != nil {
		public, label = c.codec.Encode(p.ID), " public="
	}
	switch c.Format {
	case "baidu":
		_, err = fmt.Fprintln(out, p.BaiduJSON())
	case "json":
		err = json.NewEncoder(out).Encode(struct {
			uid.Parts
			Public string `json:"public,omitempty"`
		}{p, public})
	default:
		_, err = fmt.Fprintf(out, "%d time=%s worker=%d sequence=%d%s\n", p.ID, p.Time.Format(time.RFC3339Nano), p.Worker, p.Sequence, label+public)
	}
	return err
}
