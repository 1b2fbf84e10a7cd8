package sizing

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/schema"
)

func (o *Overlay) readWorkload(spec manifest.Value) error {
	if err := o.readStrategy(spec.Get("strategy")); err != nil {
		return err
	}
	steps := []string{"template", "spec"}
	if o.Kind == "CronJob" && spec.Get("jobTemplate").Exists() {
		steps = append([]string{"jobTemplate", "spec"}, steps...)
	}
	if err := spec.ExpectFields(steps[0], "strategy"); err != nil {
		return err
	}
	for i := 1; i < len(steps); i++ {
		if err := spec.Get(steps[:i]...).ExpectFields(steps[i]); err != nil {
			return err
		}
	}
	if err := o.readPod(spec.Get(steps...)); err != nil {
		return err
	}
	setsContainers := len(o.Settings)+len(o.Lifecycles) > 0
	setsWorkload := o.GracePeriod.Exists() || statesSomething(o.RollingUpdate)
	if !setsContainers && !setsWorkload {
		return o.Object.Root().Errorf("the overlay states no request or limit under spec.template.spec.containers, " +
			"and no lifecycle, terminationGracePeriodSeconds or strategy.rollingUpdate")
	}
	return nil
}

func (o *Overlay) readPod(pod manifest.Value) error {
	if err := pod.ExpectFields("containers", "initContainers", "terminationGracePeriodSeconds"); err != nil {
		return err
	}
	for key, list := range pod.Fields() {
		if key == "terminationGracePeriodSeconds" {
			continue
		}
		if err := o.readContainers(list); err != nil {
			return err
		}
	}
	o.GracePeriod = pod.Get("terminationGracePeriodSeconds")
	return checkValue(o.GracePeriod, schema.GracePeriod)
}

func (o *Overlay) readContainers(list manifest.Value) error {
	for _, container := range list.Items() {
		if err := o.readContainer(container, list.Key() == "initContainers"); err != nil {
			return err
		}
	}
	return list.Expect(manifest.List)
}

func (o *Overlay) readContainer(container manifest.Value, isInit bool) error {
	if err := container.ExpectFields("name", "resources", "lifecycle"); err != nil {
		return err
	}
	name := container.Get("name")
	if err := name.Expect(manifest.String); err != nil {
		return err
	}
	resources := container.Get("resources")
	if err := resources.ExpectFields(string(scaling.Requests), string(scaling.Limits)); err != nil {
		return err
	}
	if name.Str() == "" && isInit {
		return container.Errorf("needs a name: a default belongs under containers")
	}
	if err := o.readLifecycle(name.Str(), container.Get("lifecycle")); err != nil {
		return err
	}
	for requirement, amounts := range resources.Fields() {
		if err := o.readAmounts(name.Str(), scaling.Requirement(requirement), amounts); err != nil {
			return err
		}
	}
	return nil
}

func (o *Overlay) readAmounts(container string, requirement scaling.Requirement, amounts manifest.Value) error {
	standard := []string{scaling.CPU, scaling.Memory, "ephemeral-storage"}
	for name, value := range amounts.Fields() {
		isExtendedOrHugePages := strings.Contains(name, "/") || strings.HasPrefix(name, "hugepages-")
		if !slices.Contains(standard, name) && !isExtendedOrHugePages {
			return value.Errorf("%w", manifest.Unknown("resource", name, standard))
		}
		amount, err := readAmount(value, finding.Textf("%s", o.Object.File()))
		if err != nil {
			return err
		}
		if err := amount.checkUnit(name); err != nil {
			return value.Errorf("%w", err)
		}
		setting := Setting{Container: container, Requirement: requirement, Resource: name, Amount: amount}
		o.Settings = append(o.Settings, setting)
	}
	return amounts.Expect(manifest.Map)
}
