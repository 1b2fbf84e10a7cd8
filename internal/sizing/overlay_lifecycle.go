package sizing

import (
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/schema"
)

// A Lifecycle is the lifecycle field of one container in an overlay.
type Lifecycle struct {
	// Container is "" for a default, which adds only the handlers that a container lacks.
	Container string
	manifest.Value
}

func (o *Overlay) readLifecycle(container string, lifecycle manifest.Value) error {
	// The API server drops stopSignal unless a feature gate is on, and then needs the pod's spec.os.
	if signal := lifecycle.Get("stopSignal"); signal.IsSet() {
		return signal.Errorf("an overlay sets only postStart and preStop")
	}
	if err := checkValue(lifecycle, schema.Lifecycle()); err != nil {
		return err
	}
	for _, name := range scaling.Handlers {
		if err := checkOneAction(lifecycle.Get(name)); err != nil {
			return err
		}
	}
	for _, v := range append(lifecycle.Children(), lifecycle) {
		if v.Kind() == manifest.Null && container == "" {
			return v.Errorf("is null, which removes it only from a container that you name")
		}
	}
	if statesSomething(lifecycle) {
		o.Lifecycles = append(o.Lifecycles, Lifecycle{container, lifecycle})
	}
	return nil
}

func checkOneAction(handler manifest.Value) error {
	var actions []string
	for name, action := range handler.Fields() {
		if action.IsSet() {
			actions = append(actions, name)
		}
	}
	if len(actions) > 1 {
		return handler.Errorf("has %s, but takes only one action", strings.Join(actions, " and "))
	}
	// The API server takes this action, but the kubelet fails it. As a postStart, it would kill every container.
	if socket := handler.Get("tcpSocket"); socket.IsSet() {
		return socket.Errorf("cannot run in a lifecycle handler; use sleep, exec or httpGet")
	}
	if len(actions) == 0 && handler.IsSet() {
		return handler.Errorf("needs one action: sleep, exec or httpGet")
	}
	return nil
}

func (o *Overlay) readStrategy(strategy manifest.Value) error {
	isForDeployments := o.Kind == "" || o.Kind == "Deployment"
	if strategy.Exists() && !isForDeployments {
		return strategy.Errorf("an overlay sets this only for a Deployment, not for a %s", o.Kind)
	}
	// Users copy the type along with the rest, and it does no harm as long as it changes nothing.
	if kind := strategy.Get("type"); kind.Exists() && kind.Str() != "RollingUpdate" {
		return kind.Errorf("an overlay cannot change the type; it sets rollingUpdate of a Deployment that rolls")
	}
	if err := strategy.ExpectFields("type", "rollingUpdate"); err != nil {
		return err
	}
	o.RollingUpdate = strategy.Get("rollingUpdate")
	return checkValue(o.RollingUpdate, schema.RollingUpdate())
}

// statesSomething reports whether a value is present and is not an empty map. A null counts, since it removes the
// chart's value.
func statesSomething(v manifest.Value) bool {
	if v.Kind() == manifest.Map {
		return len(v.Children()) > 0
	}
	return v.Exists()
}
