package main

import (
	"io"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/common/expfmt"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/health"
)

const metricPrefix = "moonitoring_webhook_"

// writeMetrics writes report to output in the Prometheus text format. It ignores report if isCheckSuccessful is false.
func writeMetrics(output io.Writer, report health.Report, isCheckSuccessful bool, now time.Time) error {
	registry := prometheus.NewRegistry()
	factory := promauto.With(registry)
	setGauge := func(name, help string, value float64) {
		factory.NewGauge(prometheus.GaugeOpts{Name: metricPrefix + name, Help: help}).Set(value)
	}
	setGauge("check_success", "1 if the last check ran to its end.", convertBoolToFloat(isCheckSuccessful))
	setGauge("check_timestamp_seconds", "When the last check ended.", float64(now.Unix()))
	if isCheckSuccessful {
		setGauge("healthy", "1 if there are no findings, or only notices.", convertBoolToFloat(report.IsHealthy()))
		setGauge("subscriptions", "How many subscriptions were checked.", float64(report.SubscriptionCount))
		findingsGauge := factory.NewGaugeVec(prometheus.GaugeOpts{Name: metricPrefix + "findings", Help: "How many findings there are."},
			[]string{"kind", "severity", "organization_id", "organization_name"})
		for _, finding := range report.Findings {
			findingsGauge.WithLabelValues(string(finding.Kind), string(finding.Severity), finding.OrganizationID, finding.OrganizationName).Inc()
		}
	}
	metricFamilies, err := registry.Gather()
	if err != nil {
		return err
	}
	for _, metricFamily := range metricFamilies {
		if _, err := expfmt.MetricFamilyToText(output, metricFamily); err != nil {
			return err
		}
	}
	return nil
}

func convertBoolToFloat(value bool) float64 {
	if value {
		return 1
	}
	return 0
}
