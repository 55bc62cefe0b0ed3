apiVersion: 1
datasources:
  - name: Fieldglass
    uid: fieldglass
    type: influxdb
    access: proxy
    url: $INFLUX_URL
    user: $INFLUX_USER
    jsonData:
      dbName: fieldglass
      httpMode: POST
    secureJsonData:
      password: $INFLUX_PASSWORD
