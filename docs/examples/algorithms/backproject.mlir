// Back-projection: each pixel adds up the sample that it falls on in each parallel projection.
// `directions` holds cis(angle), and the image's centre projects onto that of the detector.
dspk.kernel @backproject(%projections: in real[%A, %D], %directions: in complex[%A],
                         %image: out real[%H, %W]) {
  dspk.parallel %image[%y, %x] = sum (%a < %A) {
    %pixel = complex(%x - (%W - 1) / 2, %y - (%H - 1) / 2)
    %place = re(%pixel * conj(%directions[%a])) + (%D - 1) / 2
    %d = index(floor(%place))
    %low, %high = %projections[%a, %d] edge zero, %projections[%a, %d + 1] edge zero
    dspk.yield %low + (%place - floor(%place)) * (%high - %low)
  }
}

dspk.example @backproject(%projections = [[1, 3, 7], [10, 20, 40]], %directions = [[1, 0], [0, 1]])
    -> (%image = [[22, 25]])
