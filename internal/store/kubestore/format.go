package kubestore

// How a record is kept in a Lease. docs/kubernetes.md shows an example.

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/uidgen/uidgen/worker/lease"
)

const (
	format = 1

	spaceLabel = "uidgen/name"

	// Annotations.
	formatKey   = "uidgen/format"
	layoutKey   = "uidgen/layout"
	reservedKey = "uidgen/reserved-until-ms"
	hostKey     = "uidgen/host"
	portKey     = "uidgen/port"
	writeKey    = "uidgen/write" // random, since a write that changes nothing keeps its resourceVersion

	microTime = "2006-01-02T15:04:05.000000Z07:00" // the server wants exactly six decimals
)

// An object is a coordination.k8s.io/v1 Lease.
type object struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   metadata `json:"metadata"`
	Spec       spec     `json:"spec"`
}

// metadata has all the fields that a PUT would erase by leaving them out.
type metadata struct {
	Name            string            `json:"name,omitempty"`
	UID             string            `json:"uid,omitempty"`
	ResourceVersion string            `json:"resourceVersion,omitempty"`
	Labels          map[string]string `json:"labels,omitempty"`
	Annotations     map[string]string `json:"annotations,omitempty"`
	Finalizers      []string          `json:"finalizers,omitempty"`
	OwnerReferences json.RawMessage   `json:"ownerReferences,omitempty"`
}

type spec struct {
	HolderIdentity       string `json:"holderIdentity,omitempty"`
	LeaseDurationSeconds int64  `json:"leaseDurationSeconds"`
	RenewTime            string `json:"renewTime"`
}

// A space is the name of an ID space.
type space string

// leaseName returns the name of a record's Lease. Two spaces never share one, because
// the name's end tells where the space's name stops.
func (s space) leaseName(id int64) string {
	if id == lease.LayoutID {
		return string(s) + "-layout"
	}
	return string(s) + "-worker-" + strconv.FormatInt(id, 10)
}

// id is the inverse of leaseName.
func (s space) id(leaseName string) (id int64, ok bool) {
	id, err := strconv.ParseInt(strings.TrimPrefix(leaseName, string(s)+"-worker-"), 10, 64)
	if err != nil || id < 0 {
		id = lease.LayoutID
	}
	return id, leaseName == s.leaseName(id)
}

// encode returns the Lease that holds r, and replaces the one of that version, if any.
func (s space) encode(version string, r lease.Record, now time.Time, ttl time.Duration) (object, error) {
	m := metadata{Labels: map[string]string{}, Annotations: map[string]string{}}
	if version != "" {
		// Without the uid, a PUT would make a deleted Lease again.
		if err := json.Unmarshal([]byte(version), &m); err != nil || m.UID == "" || m.ResourceVersion == "" {
			return object{}, lease.ErrConflict // no Lease has such a version
		}
	}
	m.Name = s.leaseName(r.ID)
	m.Labels[spaceLabel] = string(s)
	maps.Copy(m.Annotations, map[string]string{
		formatKey:   strconv.Itoa(format),
		layoutKey:   r.Layout,
		reservedKey: strconv.FormatInt(r.ReservedUntilMs, 10),
		hostKey:     r.Host,
		portKey:     r.Port,
		writeKey:    rand.Text(),
	})
	return object{APIVersion: "coordination.k8s.io/v1", Kind: "Lease", Metadata: m, Spec: spec{
		HolderIdentity:       r.Token,
		LeaseDurationSeconds: max(int64((ttl+time.Second-1)/time.Second), 1),
		RenewTime:            now.UTC().Format(microTime),
	}}, nil
}

// decode returns the record in o. It leaves Expired to the caller.
func (s space) decode(o object) (lease.Record, error) {
	notes := o.Metadata.Annotations
	id, named := s.id(o.Metadata.Name)
	stored, formatErr := strconv.Atoi(notes[formatKey])
	reserved, reservedErr := strconv.ParseInt(notes[reservedKey], 10, 64)
	renewed, renewedErr := time.Parse(time.RFC3339, o.Spec.RenewTime)
	layout, hasLayout := notes[layoutKey]
	labelled := o.Metadata.Labels[spaceLabel] == string(s)

	const mend = "mend it as docs/kubernetes.md says, since deleting it can repeat IDs"
	var fault string
	switch {
	case !named:
		fault = fmt.Sprintf("has the label %s=%s, but not the name of one of this ID space's Leases; remove the label", spaceLabel, s)
	case !labelled && notes[formatKey] == "":
		fault = "belongs to another program; give the ID space another name"
	case stored > format:
		fault = fmt.Sprintf("has format %s, and this program knows only %d; upgrade the program", notes[formatKey], format)
	case !labelled:
		fault = fmt.Sprintf("has lost its label %s=%s; put it back with kubectl label --overwrite", spaceLabel, s)
	case formatErr != nil || stored != format:
		fault = fmt.Sprintf("is damaged: its annotation %s is %.40q; %s", formatKey, notes[formatKey], mend)
	case reservedErr != nil:
		fault = fmt.Sprintf("is damaged: its annotation %s is %.40q; %s", reservedKey, notes[reservedKey], mend)
	case !hasLayout:
		fault = fmt.Sprintf("is damaged: it has no annotation %s; %s", layoutKey, mend)
	case renewedErr != nil || o.Spec.LeaseDurationSeconds <= 0:
		fault = "is damaged: it needs spec.renewTime and spec.leaseDurationSeconds; " + mend
	case o.Metadata.UID == "" || o.Metadata.ResourceVersion == "":
		fault = "came without a uid or a resourceVersion; check that the URL is that of a Kubernetes API server"
	}
	if fault != "" {
		return lease.Record{}, badLease(o, fault)
	}
	version, err := versionOf(o.Metadata)
	return lease.Record{
		ID: id, Layout: layout, Token: o.Spec.HolderIdentity, ReservedUntilMs: reserved, Host: notes[hostKey], Port: notes[portKey],
		Version: version, Expires: renewed.Add(time.Duration(o.Spec.LeaseDurationSeconds) * time.Second),
	}, err
}

// versionOf returns a record's Version: the metadata that encode does not set, as JSON.
// That is the uid, the resourceVersion, and whatever others have added to the Lease. So a
// write keeps their additions, and needs neither a read before it nor a cache.
func versionOf(m metadata) (string, error) {
	m.Name, m.Labels, m.Annotations = "", maps.Clone(m.Labels), maps.Clone(m.Annotations)
	delete(m.Labels, spaceLabel)
	for _, key := range []string{formatKey, layoutKey, reservedKey, hostKey, portKey, writeKey} {
		delete(m.Annotations, key)
	}
	version, err := json.Marshal(m)
	return string(version), err
}

func badLease(o object, fault string) error {
	return lease.Permanent(fmt.Errorf("the Lease %q %s", o.Metadata.Name, fault))
}
