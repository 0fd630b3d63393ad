// Stands in for Lambda: loads one bundle, and answers each event that the parent process sends.
const { handler } = await import(process.argv[2]);

process.on('message', (event) => {
  handler(event, { getRemainingTimeInMillis: () => 60_000 }).then(
    (result) => process.send({ result }),
    (error) => process.send({ error: error.stack }),
  );
});
process.send({});
