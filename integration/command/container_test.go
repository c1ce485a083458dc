package command_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/doctest"
	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/integration/internal/testserver"
)

func TestTheImageInAContainerEngine(t *testing.T) {
	if out, err := proc.Command("docker", "info").CombinedOutput(); err != nil {
		t.Skipf("no container engine answers: %v\n%s", err, out)
	}
	t.Parallel()
	try := func(args string, more ...string) clitest.Result {
		return clitest.Finish(t, proc.Command("docker", append(strings.Fields(args), more...)...))
	}
	docker := func(args string, more ...string) string {
		r := try(args, more...)
		require.Zero(t, r.Status, "docker %s: %s", args, r.Stderr)
		return strings.TrimSpace(r.Stdout)
	}
	name := testserver.ScratchName() // of both the image and its volume
	docker("build --force-rm --build-arg VERSION=v9.8.7 -t "+name, doctest.Root(t))
	defer try("rmi " + name)
	defer try("volume rm " + name)
	const run = "run --rm --read-only --cap-drop ALL --security-opt no-new-privileges "

	assert.Equal(t, "65532:65532", docker("image inspect --format {{.Config.User}} "+name))
	assert.Contains(t, docker(run+name+" --version"), "uidgen v9.8.7 ")
	clitest.Refuses(t, try("run --rm "+name), "no store is named")
	for _, args := range []string{"next --store local", "serve --store local", "init --store file:/data"} {
		clitest.Refuses(t, try("run --rm "+name+" "+args), "no volume")
	}

	// The image has no zoneinfo, yet the option must be read. Without --apply, schema connects to nothing.
	assert.Contains(t, docker(run+name+" schema --store mysql://app@127.0.0.1:1/ids?loc=Asia%2FShanghai"), "CREATE TABLE")

	// Two servers and a `next` share a volume, and so get a worker ID each.
	volume := "-v " + name + ":/data -e UIDGEN_STORE=file:/data "
	docker(run + volume + name + " init --layout milli --id-count 3")
	var containers, workers []string
	for port, env := range map[string]string{"8543": "", "9000": "-e PORT=9000 "} {
		c := docker("run -d --read-only -p 127.0.0.1::" + port + " " + env + volume + name)
		defer try("rm -f " + c)
		url, id := "http://"+docker("port "+c+" "+port), ""
		poll.Until(t, "it serves", func() bool {
			id = testserver.Get(t.Context(), http.DefaultClient, url+"/?format=text")
			return id != ""
		})
		containers, workers = append(containers, c), append(workers, strings.Fields(docker(run + volume + name + " parse " + id))[2])
	}
	workers = append(workers, strings.Fields(docker(run + volume + name + " parse " + docker(run+volume+name+" next")))[2])
	assert.ElementsMatch(t, []string{"worker=0", "worker=1", "worker=2"}, workers)

	for _, c := range containers {
		docker("cp " + c + ":/etc/ssl/certs/ca-certificates.crt " + t.TempDir())
		docker("stop " + c)
		assert.Equal(t, "0", docker("wait "+c))
	}
}
