// Bundle adjustment: the squared reprojection error. A camera is (rotation, translation, focal length, two distortions);
// observation i is of point pairs[i, 1] by camera pairs[i, 0].
func.func @bundle(%cameras: memref<?x9xf64>, %points: memref<?x3xf64>, %pairs: memref<?x2xi64>, %seen: memref<?x2xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1.0 : f64
  %n = memref.dim %seen, %c0 : memref<?x2xf64>
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> f64 {
    %camera_int = memref.load %pairs[%i, %c0] : memref<?x2xi64>
    %point_int = memref.load %pairs[%i, %c1] : memref<?x2xi64>
    %camera = arith.index_cast %camera_int : i64 to index
    %point = arith.index_cast %point_int : i64 to index
    %wx = memref.load %cameras[%camera, %c0] : memref<?x9xf64>
    %wy = memref.load %cameras[%camera, %c1] : memref<?x9xf64>
    %wz = memref.load %cameras[%camera, %c2] : memref<?x9xf64>
    %tx = memref.load %cameras[%camera, %c3] : memref<?x9xf64>
    %ty = memref.load %cameras[%camera, %c4] : memref<?x9xf64>
    %tz = memref.load %cameras[%camera, %c5] : memref<?x9xf64>
    %focal = memref.load %cameras[%camera, %c6] : memref<?x9xf64>
    %k1 = memref.load %cameras[%camera, %c7] : memref<?x9xf64>
    %k2 = memref.load %cameras[%camera, %c8] : memref<?x9xf64>
    %x = memref.load %points[%point, %c0] : memref<?x3xf64>
    %y = memref.load %points[%point, %c1] : memref<?x3xf64>
    %z = memref.load %points[%point, %c2] : memref<?x3xf64>
    // Rodrigues' formula.
    %wx2 = arith.mulf %wx, %wx : f64
    %wxy2 = math.fma %wy, %wy, %wx2 : f64
    %w2 = math.fma %wz, %wz, %wxy2 : f64
    %angle = math.sqrt %w2 : f64
    %cos = math.cos %angle : f64
    %sin = math.sin %angle : f64
    %ax = arith.divf %wx, %angle : f64
    %ay = arith.divf %wy, %angle : f64
    %az = arith.divf %wz, %angle : f64
    %dot_x = arith.mulf %ax, %x : f64
    %dot_xy = math.fma %ay, %y, %dot_x : f64
    %dot = math.fma %az, %z, %dot_xy : f64
    %versine = arith.subf %one, %cos : f64
    %along = arith.mulf %dot, %versine : f64
    %ay_z = arith.mulf %ay, %z : f64
    %az_y = arith.mulf %az, %y : f64
    %cross_x = arith.subf %ay_z, %az_y : f64
    %moved_x = math.fma %x, %cos, %tx : f64
    %turned_x = math.fma %cross_x, %sin, %moved_x : f64
    %px = math.fma %ax, %along, %turned_x : f64
    %az_x = arith.mulf %az, %x : f64
    %ax_z = arith.mulf %ax, %z : f64
    %cross_y = arith.subf %az_x, %ax_z : f64
    %moved_y = math.fma %y, %cos, %ty : f64
    %turned_y = math.fma %cross_y, %sin, %moved_y : f64
    %py = math.fma %ay, %along, %turned_y : f64
    %ax_y = arith.mulf %ax, %y : f64
    %ay_x = arith.mulf %ay, %x : f64
    %cross_z = arith.subf %ax_y, %ay_x : f64
    %moved_z = math.fma %z, %cos, %tz : f64
    %turned_z = math.fma %cross_z, %sin, %moved_z : f64
    %pz = math.fma %az, %along, %turned_z : f64
    // Projection, with radial distortion.
    %u = arith.divf %px, %pz : f64
    %v = arith.divf %py, %pz : f64
    %u2 = arith.mulf %u, %u : f64
    %r2 = math.fma %v, %v, %u2 : f64
    %slope = math.fma %k2, %r2, %k1 : f64
    %distortion = math.fma %slope, %r2, %one : f64
    %scale = arith.mulf %focal, %distortion : f64
    %seen_u = memref.load %seen[%i, %c0] : memref<?x2xf64>
    %image_u = arith.mulf %scale, %u : f64
    %error_u = arith.subf %image_u, %seen_u : f64
    %square_u = arith.mulf %error_u, %error_u : f64
    %seen_v = memref.load %seen[%i, %c1] : memref<?x2xf64>
    %image_v = arith.mulf %scale, %v : f64
    %error_v = arith.subf %image_v, %seen_v : f64
    %square_v = arith.mulf %error_v, %error_v : f64
    %square = arith.addf %square_u, %square_v : f64
    %next = arith.addf %s, %square : f64
    scf.yield %next : f64
  }
  return %total : f64
}
