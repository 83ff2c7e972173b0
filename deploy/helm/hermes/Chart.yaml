apiVersion: v2
name: hermes
description: Hermes Skill Runtime, as a gateway, planners, skill executors and index builders.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.33.0-0'
