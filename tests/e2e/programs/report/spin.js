function hotLoop(x) {
  for (let i = 0; i < 100000; i++) x = (x * 31 + (x >>> 7)) | 0;
  return x;
}

const end = process.cpuUsage().user + 300000;
for (let x = 1; process.cpuUsage().user < end; ) x = hotLoop(x);
