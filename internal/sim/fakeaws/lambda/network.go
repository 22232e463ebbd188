package lambda

import (
	"net/http"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const (
	longestIdle = 14 * 24 * time.Hour
	// restoreTime stands for AWS's "several minutes".
	restoreTime = 3 * time.Minute
)

// network is a function's hold on its VPC. The cloud's lock guards it.
type network struct{ used, ready time.Time }

// admit refuses the invocation that finds the function inactive, and those that come while it is restored.
func (n *network) admit(now time.Time) error {
	if n == nil {
		return nil
	}
	idle := now.Sub(n.used)
	switch n.used = now; {
	case idle >= longestIdle:
		n.ready = now.Add(restoreTime)
		return &wire.Error{Status: http.StatusBadGateway, Code: "ResourceNotReadyException", Message: "Resources for function are being restored."}
	case now.Before(n.ready):
		return &wire.Error{Status: http.StatusConflict, Code: "ResourceConflictException", Message: "The operation cannot be performed at this time. The function is currently in the following state: Pending"}
	}
	return nil
}

// Idle has a function in a VPC be as after that long without an invocation.
func (s *Service) Idle(name string, d time.Duration) {
	s.cloud.Lock()
	defer s.cloud.Unlock()
	if f := s.functions[name]; f != nil && f.network != nil {
		f.network.used = f.network.used.Add(-d)
	}
}
