apiVersion: v2
name: shop
description: A Service, an HPA and a credential, for the tests of Helm intent.
version: 0.1.0
