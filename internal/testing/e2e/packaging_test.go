package e2e_test

import (
	"os"
	"regexp"
	"testing"
)

// No Docker engine, systemd or cluster runs in these tests. They hold the files to what
// those programs are known to need.

func readDeployFile(t *testing.T, name string) string {
	content, err := os.ReadFile(deploy + name)
	check(t, err)
	return string(content)
}

// Docker takes any signal for a manual stop unless the image names its stop signal, and under
// unless-stopped even then: https://github.com/moby/moby/issues/41302.
func TestAReloadBySignalLeavesDockersRestartPolicyInForce(t *testing.T) {
	contains(t, readDeployFile(t, "../Dockerfile"), "\nSTOPSIGNAL SIGTERM\n")
	contains(t, readDeployFile(t, "compose.yaml"), "\n    restart: always")
	contains(t, readDeployFile(t, "../docs/deployment.md"), "docker run -d --restart always")
}

// systemd runs a command without a shell, so even kill must be installed.
func TestThePackageDependsOnEveryProgramThatItsUnitRuns(t *testing.T) {
	packageOf := map[string]string{"kill": "procps"}
	depends := regexp.MustCompile(`(?m)^Depends: .*`).FindString(readDeployFile(t, "debian/control"))
	for _, command := range regexp.MustCompile(`(?m)^Exec\w+=(\S+)`).FindAllStringSubmatch(readDeployFile(t, "debian/gate-relay.service"), -1) {
		switch program := command[1]; {
		case program == "/usr/bin/relay":
		case packageOf[program] == "":
			t.Errorf("which package has %s?", program)
		default:
			contains(t, depends, " "+packageOf[program])
		}
	}
}

// A file that is mounted alone keeps its old content when it is replaced.
func TestContainersWatchAPolicyInAMountedFolder(t *testing.T) {
	contains(t, readDeployFile(t, "compose.yaml"), `RELAY_POLICY_WATCH: "true"`, "/etc/gate-relay/policy.yaml", "- ./policy:/etc/gate-relay:ro")
	manifest := readDeployFile(t, "kubernetes.yaml")
	contains(t, manifest, "RELAY_POLICY_WATCH\n              value: \"true\"", "value: /etc/gate-relay/policy.yaml", "mountPath: /etc/gate-relay,")
	lacks(t, manifest, "subPath:")
}
