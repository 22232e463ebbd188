package lambda

import (
	"net/http"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const (
	longestIdle = 14 * 24 * time.Hour
	// restoreTime is how long an Inactive function takes to become Active. AWS says only "several minutes".
	restoreTime = 3 * time.Minute
)

// vpcAttachment tracks whether Lambda has reclaimed an idle function's network resources. The cloud's lock guards it.
type network struct{ used, ready time.Time }

// admit rejects the invocation that finds the function Inactive, and any invocation that arrives while the function is
// Pending afterwards.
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

// Idle makes a function in a VPC behave as if it had gone d longer without an invocation.
func (s *Service) Idle(name string, d time.Duration) {
	s.cloud.Lock()
	defer s.cloud.Unlock()
	if f := s.functions[name]; f != nil && f.network != nil {
		f.network.used = f.network.used.Add(-d)
	}
}
