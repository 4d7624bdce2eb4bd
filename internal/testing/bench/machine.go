//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const tmpfsMagic = 0x01021994

func peakMemory(pid int) (mebibytes, error) {
	return procMemory(fmt.Sprintf("/proc/%d/status", pid), "VmHWM")
}

func procMemory(path, field string) (mebibytes, error) {
	kibibytes, err := strconv.Atoi(strings.TrimSuffix(procField(path, field), " kB"))
	if err != nil {
		return 0, fmt.Errorf("%s gives no %s: has the process ended?", path, field)
	}
	return mebibytes(kibibytes) / 1024, nil
}

// procField returns the first value of a "name: value" file, or "".
func procField(path, field string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == field {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func describeMachine(l *lab) {
	fmt.Printf("- Machine: %d cores of %s, %s, Linux %s; load average %s at the start\n",
		runtime.NumCPU(), procField("/proc/cpuinfo", "model name"), must(procMemory("/proc/meminfo", "MemTotal")),
		strings.TrimSpace(string(must(os.ReadFile("/proc/sys/kernel/osrelease")))), strings.Fields(string(must(os.ReadFile("/proc/loadavg"))))[0])
	syncs := syncTimes(l.folder())
	fmt.Printf("- Disk: a synced 4 KiB write takes %s (p50), %s (p99)\n", elapsed(percentile(syncs, 50)), elapsed(percentile(syncs, 99)))
	fmt.Printf("- Versions: %s; %s; %s\n", firstLine(l.binaries.Relay, "version"), runtime.Version(), firstLine(peerProgram, "--version"))
	if l.shrink > 1 {
		fmt.Printf("- A trial: every count is divided by %d\n", l.shrink)
	}
}

func firstLine(program string, args ...string) string {
	output, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		return "no " + program
	}
	line, _, _ := strings.Cut(string(output), "\n")
	return line
}

// syncTimes shows what durability costs here, which only the relay pays.
func syncTimes(folder string) []time.Duration {
	var disk syscall.Statfs_t
	check(syscall.Statfs(folder, &disk))
	if disk.Type == tmpfsMagic {
		check(errors.New("temporary files are kept in memory, where a sync costs nothing: set TMPDIR to a folder on a disk"))
	}
	file := must(os.Create(filepath.Join(folder, "synced")))
	defer file.Close()
	page := make([]byte, 4<<10)
	return timeEach(500, func() {
		must(file.WriteAt(page, 0))
		check(file.Sync())
	})
}

func timeEach(n int, work func()) []time.Duration {
	samples := make([]time.Duration, n)
	for i := range samples {
		began := time.Now()
		work()
		samples[i] = time.Since(began)
	}
	return samples
}
