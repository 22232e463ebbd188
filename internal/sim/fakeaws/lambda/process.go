package lambda

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// watchdogScript runs as the leader of a function's process group, and kills the group when its standard input closes.
// That happens even if the simulator is killed. Unlike a parent-death signal, it also works on macOS.
const watchdogScript = `read -r _; kill -s KILL -- -$$`

// process is a running program whose output is logged line by line.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}

	watchdog *exec.Cmd
	// output is our copy of the write end of the program's output pipe. flush writes the sentinel to it. When the
	// reader sees the sentinel, all that the program wrote earlier has been logged.
	output       *os.File
	sentinel     string
	sentinelSeen chan struct{}
	input        *os.File
}

func startProcess(command, env []string, log func(string)) (*process, error) {
	p := &process{exited: make(chan struct{}), sentinel: rand.Text() + "\n", sentinelSeen: make(chan struct{})}
	p.watchdog = exec.Command("/bin/sh", "-c", watchdogScript)
	p.watchdog.Env = []string{}
	p.watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := p.watchdog.StdinPipe(); err != nil {
		return nil, fmt.Errorf("start a watchdog: %w", err)
	}
	if err := p.watchdog.Start(); err != nil {
		return nil, fmt.Errorf("start a watchdog: %w", err)
	}
	var err error
	if p.input, p.output, err = os.Pipe(); err != nil {
		p.killGroup()
		return nil, fmt.Errorf("make a pipe for the output: %w", err)
	}
	p.cmd = exec.Command(command[0], command[1:]...)
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = env, p.output, p.output
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: p.watchdog.Process.Pid}
	if err := p.cmd.Start(); err != nil {
		p.killGroup()
		p.closePipe()
		return nil, err
	}
	go p.read(p.input, log)
	go func() {
		_ = p.cmd.Wait() // ProcessState has the outcome
		close(p.exited)
	}()
	return p, nil
}

func (p *process) read(from io.Reader, log func(string)) {
	defer close(p.sentinelSeen)
	for lines := bufio.NewReader(from); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		rest, hasSentinel := strings.CutSuffix(line, p.sentinel)
		if rest != "" {
			log(strings.TrimSuffix(rest, "\n"))
		}
		if hasSentinel {
			p.sentinelSeen <- struct{}{}
		}
	}
}

// flush returns once all that the program has written so far has been logged.
func (p *process) flush() {
	if _, err := p.output.WriteString(p.sentinel); err == nil {
		<-p.sentinelSeen
	}
}

// stop kills the program and its children, and logs their remaining output.
func (p *process) stop() {
	_ = p.cmd.Process.Kill() // it may have exited, or left the group
	p.killGroup()
	<-p.exited
	p.flush()
	p.closePipe()
}

// killGroup kills the process group. It cannot hit an unrelated process: the group's id is the watchdog's process id,
// which can't be reused until Wait returns.
func (p *process) killGroup() {
	_ = syscall.Kill(-p.watchdog.Process.Pid, syscall.SIGKILL)
	_ = p.watchdog.Wait()
}

func (p *process) closePipe() {
	_ = p.output.Close()
	_ = p.input.Close()
}
