package main

// What the command does differently in its container image.

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/uidgen/uidgen/internal/store/address"
)

// volumeVariable is set by the Dockerfile, to the one folder that the image's user can write.
const volumeVariable = "UIDGEN_VOLUME"

// needVolume refuses a folder that would be the container's own.
func needVolume(folder address.Address) error {
	volume := os.Getenv(volumeVariable)
	if volume == "" {
		return nil
	}
	if !folder.Local {
		if ok, err := outlivesContainer(folder.Dir, volume); ok || err != nil {
			return err
		}
	}
	return fmt.Errorf("the store would be a folder of this container, on no volume, so every container would take the same worker ID "+
		"and repeat the others' IDs; give --store a database or Kubernetes, or mount a volume at %s and give --store file:%[1]s", volume)
}

// outlivesContainer is false for a dir within volume on which nothing is mounted.
func outlivesContainer(dir, volume string) (bool, error) {
	dir, err := filepath.Abs(dir)
	if err != nil || !within(dir, volume) {
		return true, err
	}
	mounts, err := os.ReadFile("/proc/self/mounts")
	if err != nil {
		return false, fmt.Errorf("looking for a volume at %s: %w; mount it at another path", volume, err)
	}
	for line := range strings.Lines(string(mounts)) {
		if f := strings.Fields(line); len(f) > 1 && within(f[1], volume) && within(dir, f[1]) {
			return true, nil
		}
	}
	return false, nil
}

func within(path, dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }
