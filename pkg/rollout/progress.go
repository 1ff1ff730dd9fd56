package rollout

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// countsAfter keeps a quick rollout out of the progress lines.
	countsAfter = time.Second
	routineFor  = 5 * time.Second
)

// tell reports the counts and the first obstacle, when either has changed.
func (s *session) tell() {
	ready := 0
	var obstacle *target
	for _, t := range s.current {
		if t.verdict.state == done {
			ready++
		} else if t.verdict.message != "" && (obstacle == nil || len(t.faults) > 0 && len(obstacle.faults) == 0) {
			obstacle = t
		}
	}
	if obstacle == nil || s.Progress == nil {
		return
	}
	waited, unreadable := s.now.Sub(s.began), strings.HasPrefix(obstacle.verdict.message, outage)
	// A fault with no grace to run out, such as a claim that is being provisioned, is routine at first.
	faulty := len(obstacle.faults) > 0 && (obstacle.faults[0].grace != untilTimeout || waited >= routineFor)
	message := fmt.Sprintf("%s: %s", obstacle, obstacle.verdict.message)
	switch {
	case unreadable && strings.Contains(s.told, outage): // its errors vary, and one is enough
		return
	case !unreadable && !faulty && waited < countsAfter:
		return
	case faulty:
		message += "; " + obstacle.faults[0].brief()
	case !unreadable && waited >= routineFor:
		message = strings.TrimSuffix(message+"; "+s.failingProbe(obstacle), "; ")
	}
	if len(s.current) > 1 {
		message = fmt.Sprintf("%d/%d ready, %s", ready, len(s.current), message)
	}
	if message != s.told {
		s.told = message
		s.Progress(message)
	}
}

// failingProbe returns the first complaint of a probe that keeps a new pod from being ready. That is
// no fault, since every start has some, and later ones would only repeat it in other words.
func (s *session) failingProbe(t *target) string {
	if t.live == nil || podSpec(t.live) == nil {
		return ""
	}
	pods, _ := s.podsOf(t)
	for _, pod := range pods.current {
		if ready(pod) || pod.Status.Phase != corev1.PodRunning {
			continue
		} else if t.probed == pod.UID {
			return t.complaint
		}
		events, _ := s.events(t.namespace, pod.UID)
		if event := lastEvent(events, withReason("Unhealthy")); event != nil {
			t.probed = pod.UID
			t.complaint, _, _ = strings.Cut(event.Message, "\n")
			return t.complaint
		}
	}
	return ""
}
