package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestErrorsLoseThePackagesNames(t *testing.T) {
	for message, want := range map[string]string{
		"lease: setting up x: uid: invalid config: a range needs the layout": "setting up x: a range needs the layout",
		"uid: invalid config: one\nuid: invalid config: two":                 "one\ntwo",
		"the store is down (uid: the buffer is empty)":                       "the store is down (the buffer is empty)",
		"reading table worker_node_lease: the folder /srv/uid: no such file": "reading table worker_node_lease: the folder /srv/uid: no such file",
	} {
		assert.Equal(t, want, forPeople(message))
	}
}
