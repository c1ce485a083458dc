//go:build unix

package filestore

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// describeOwner begins a hint by saying who owns path, or the folder that hides it, if that is
// another user.
func describeOwner(path string) string {
	info, err := os.Stat(path)
	for err != nil && path != filepath.Dir(path) {
		path = filepath.Dir(path)
		info, err = os.Stat(path)
	}
	if err != nil {
		return ""
	}
	id := int(info.Sys().(*syscall.Stat_t).Uid)
	if id == os.Geteuid() {
		return ""
	}
	owner := "user " + strconv.Itoa(id)
	if u, err := user.LookupId(strconv.Itoa(id)); err == nil {
		owner = u.Username
	}
	return fmt.Sprintf("%s belongs to %s, as after a run under sudo, so use chown: ", path, owner)
}
