apiVersion: 1
providers:
  - name: Fieldglass
    folder: Fieldglass
    type: file
    options:
      path: /etc/grafana/fieldglass
