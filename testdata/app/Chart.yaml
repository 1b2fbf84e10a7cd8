apiVersion: v2
name: app
description: A chart for the histories of a release, with one workload whose autoscaler can be on, off or broken
version: 1.0.0
