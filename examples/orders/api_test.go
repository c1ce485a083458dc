package main

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/uidtest"
)

func TestNoOrderWithoutAnID(t *testing.T) {
	gen, err := uidtest.NewAt(uid.Milli(), time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC))
	require.NoError(t, err)
	gen.Fail(errors.New("the store is down")) // until gen.Fail(nil)

	w := httptest.NewRecorder()
	r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/orders", strings.NewReader(`{"item":"tea"}`))
	newAPI(store{gen: gen}).ServeHTTP(w, r) // it has no database, and must not need one
	require.Equal(t, http.StatusServiceUnavailable, w.Code)
}
