package assigner

import (
	"fmt"
	"log/slog"

	"github.com/uidgen/uidgen/internal/store/filestore"
	"github.com/uidgen/uidgen/worker/lease"
)

// FileConfig configures [NewFile].
type FileConfig struct {
	// Dir is the store's folder, on a local disk. It must outlive the processes.
	Dir string `json:"dir" yaml:"dir"`

	// Logger gets the lines that belong to no generator. The default is [slog.Default].
	Logger *slog.Logger `json:"-" yaml:"-"`
}

// NewFile returns an assigner that leases worker IDs among the processes of one machine, with no
// server. It checks cfg, and does not touch the disk. Set the store up once, with
// [lease.Assigner.Init] or the command "uidgen init".
func NewFile(cfg FileConfig) (*lease.Assigner, error) {
	store, err := filestore.New(cfg.Dir)
	if err != nil {
		return nil, fmt.Errorf("assigner: %w", err)
	}
	return lease.New(store, lease.Config{TTL: filestore.DefaultTTL, Logger: cfg.Logger})
}
