apiVersion: v2
name: ferry
description: Moves, backs up and restores Cluster API objects, and manages Kyma runtimes
type: application
version: 0.1.0
appVersion: 0.1.0
