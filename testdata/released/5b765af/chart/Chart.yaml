apiVersion: v2
name: shop
description: A chart with the five commonest autoscaler faults
version: 1.0.0
