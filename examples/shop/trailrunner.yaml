# Four relational tables become one DynamoDB table. docs/modelling.md explains each choice.
mode: transactional
threads: 4
targets:
  shop:
    indexes:
      GSI1: { partitionKey: GSI1PK, sortKey: GSI1SK }
tables:
  - source: shop.customers
    target: shop
    key: [id]
    item:
      partitionKey: { name: PK, value: "CUSTOMER#{id}" }
      sortKey: { name: SK, value: PROFILE }
      attributes: { GSI1PK: "EMAIL#{email:lower}", GSI1SK: PROFILE }
  - source: shop.products
    target: shop
    key: [sku]
    item:
      partitionKey: { name: PK, value: "PRODUCT#{sku}" }
      sortKey: { name: SK, value: DETAILS }
  - source: shop.orders
    target: shop
    key: [id]
    drop: [card_no]
    item:
      partitionKey: { name: PK, value: "CUSTOMER#{customer_id}" }
      sortKey: { name: SK, value: "ORDER#{id:pad(8)}" }
      attributes: { GSI1PK: "STATUS#{status}", GSI1SK: "{id:pad(8)}" }
    lookup:
      - { from: shop.customers, by: [customer_id], copy: { name: customerName } }
    aggregate:
      - { into: shop.customers, by: [customer_id], count: orderCount, sum: { total: spent } }
  - source: shop.lines
    target: shop
    key: [order_id, no]
    drop: [order_id]
    embed: { into: shop.orders, by: [order_id], as: lines }
    lookup:
      - { from: shop.products, by: [sku], copy: { title: title } }
