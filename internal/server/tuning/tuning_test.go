package tuning_test

import (
	"os"
	"os/exec"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"gaterelay/internal/server/tuning"
)

// inOwnProcess runs the calling test again with only these variables, since tuning lasts.
func inOwnProcess(t *testing.T, env []string, test func()) {
	const marker = "TUNING_TEST"
	if os.Getenv(marker) != "" {
		test()
		return
	}
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(env, marker+"=1")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

// growthWith waits until the heap may grow by a share within bounds, with so much in use.
func growthWith(t *testing.T, mebibytes int, least, most uint64) {
	t.Helper()
	inUse := make([]byte, mebibytes<<20)
	defer runtime.KeepAlive(inUse)
	growth := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	for range 500 {
		runtime.GC()
		time.Sleep(10 * time.Millisecond)
		if metrics.Read(growth); least <= growth[0].Value.Uint64() && growth[0].Value.Uint64() <= most {
			return
		}
	}
	t.Errorf("with %d MiB in use the heap may grow by %d%%", mebibytes, growth[0].Value.Uint64())
}

func TestALargeHeapGrowsByLittleAndASmallOneAsUsual(t *testing.T) {
	inOwnProcess(t, nil, func() {
		tuning.Apply()
		growthWith(t, 20, 50, 60)
		growthWith(t, 200, 15, 15)
		growthWith(t, 1, 100, 100)
	})
}

func TestTheOperatorsSettingsStand(t *testing.T) {
	inOwnProcess(t, []string{"GOGC=70", "GOMAXPROCS=1"}, func() {
		tuning.Apply()
		growthWith(t, 200, 70, 70)
		if threads := runtime.GOMAXPROCS(0); threads != 1 {
			t.Errorf("GOMAXPROCS is %d", threads)
		}
	})
}

func TestOnlyASmallMachineGetsAnotherThread(t *testing.T) {
	inOwnProcess(t, []string{"GOGC=100"}, func() {
		for cores, want := range map[int]int{1: 2, 2: 3, 3: 3, 8: 8} {
			runtime.GOMAXPROCS(cores)
			if tuning.Apply(); runtime.GOMAXPROCS(0) != want {
				t.Errorf("%d cores have %d threads, want %d", cores, runtime.GOMAXPROCS(0), want)
			}
		}
	})
}
